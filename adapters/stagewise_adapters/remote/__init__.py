"""Any server that speaks UDPipe's REST protocol."""

from stagewise_adapters.remote.system import Remote

__all__ = ["Remote"]
