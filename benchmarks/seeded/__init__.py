"""Support conversations with one seeded error or none. The sentences are model-written."""
