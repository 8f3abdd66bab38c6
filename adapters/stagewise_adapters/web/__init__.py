"""What the systems that call a server share: their settings, and an HTTP client."""

from stagewise_adapters.web.client import Client, ServiceError
from stagewise_adapters.web.settings import WebSettings

__all__ = ["Client", "ServiceError", "WebSettings"]
