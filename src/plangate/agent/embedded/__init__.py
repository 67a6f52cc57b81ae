"""The agent for the embedded model, which cannot write HCL and so works through the catalog."""

from plangate.agent.embedded.acting import run

__all__ = ["run"]
