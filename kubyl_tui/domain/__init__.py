"""What holds for any installer: findings, versions, manifests, CRDs, RBAC and deletions."""
