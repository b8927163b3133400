apiVersion: v2
name: dlos
description: Checks what language models say. Stateless replicas over your PostgreSQL.
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.27.0-0"
