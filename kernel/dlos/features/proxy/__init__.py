"""OpenAI's chat API in front of an upstream one, with every answer enforced on its way back."""
