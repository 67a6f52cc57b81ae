"""Serves providers to Terraform from processes that are already running, with schemas cut to the types in use."""

from plangate.engines.terraform.relay.attachment import Attached
from plangate.engines.terraform.relay.errors import Unservable
from plangate.engines.terraform.relay.relay import Relay

__all__ = ["Attached", "Relay", "Unservable"]
