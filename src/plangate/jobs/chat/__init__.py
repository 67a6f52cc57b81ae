"""The chat agent. Its only memory is the thread, and the only thing that leaves it is a confirmed spec."""

from plangate.jobs.chat.chatting import Chatting
from plangate.jobs.chat.orders import Cancel, Open, Order, job_id

__all__ = ["Cancel", "Chatting", "Open", "Order", "job_id"]
