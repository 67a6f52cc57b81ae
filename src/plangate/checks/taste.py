"""Scanner checks on which careful teams differ. They advise, and never fail."""

MATTERS_OF_TASTE = {
    "AWS-0132": "a customer-managed key for a bucket",
    "AWS-0136": "a customer-managed key for a topic",
    "AWS-0135": "a customer-managed key for a queue",
    "AWS-0015": "a customer-managed key for a trail",
    "AWS-0053": "a public load balancer",
    "AWS-0104": "open egress",
    "terraform_required_version": "a `required_version` in every folder",
    "terraform_required_providers": "a version for every provider in every folder",
    "DL3008": "pinned apt packages",
    "DL3018": "pinned apk packages",
}
