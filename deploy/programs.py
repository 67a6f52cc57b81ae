"""Puts into the image the programs that the roles would otherwise fetch in every new task."""

from plangate.toolchain import packages, wheels

for package in ("opentofu", "terraform", "terragrunt", "tflint", "trivy", "opa"):
    packages.install(package)
wheels.install("kingfisher-bin")
