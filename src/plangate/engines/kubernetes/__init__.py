"""Plans manifests, Kustomize overlays and Helm charts, with kubectl and helm."""
