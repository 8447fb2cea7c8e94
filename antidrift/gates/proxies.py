"""Selects the proxy for each HTTP request.

httpx parses all proxy variables when a client is created, and fails on an entry that no request would have used.
"""

import ipaddress
import urllib.request
from contextlib import suppress

import httpx


class EnvironmentProxyTransport(httpx.BaseTransport):
    """Sends each request, including a redirect, through the proxy that the environment has for its URL."""

    def __init__(self) -> None:
        self._transports: dict[str | None, httpx.HTTPTransport] = {}  # by proxy URL

    def handle_request(self, request: httpx.Request) -> httpx.Response:
        proxy_url = find_proxy_url(request.url)
        if proxy_url not in self._transports:
            try:
                self._transports[proxy_url] = httpx.HTTPTransport(proxy=proxy_url)
            except ImportError:
                raise httpx.ProxyError("a SOCKS proxy requires the package socksio") from None
            except ValueError, httpx.InvalidURL:  # its message quotes the URL, which may contain a password
                raise httpx.ProxyError("the proxy URL in the environment is not supported") from None
        return self._transports[proxy_url].handle_request(request)

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()


def find_proxy_url(url: httpx.URL) -> str | None:
    """Return None if `url` has no proxy, or NO_PROXY exempts it."""
    proxies = urllib.request.getproxies()
    proxy_url = proxies.get(url.scheme) or proxies.get("all")
    if not proxy_url or any(_is_exempt(url, entry.strip().lower()) for entry in proxies.get("no", "").split(",")):
        return None
    if "://" in proxy_url:
        return proxy_url
    return f"http://{proxy_url}"


def _is_exempt(url: httpx.URL, entry: str) -> bool:
    """`entry` is `*`, an address, an address range, or a domain with an optional scheme and port."""
    if entry == "*":
        return True
    with suppress(ValueError):
        return ipaddress.ip_address(url.host) in ipaddress.ip_network(entry.strip("[]"), strict=False)
    scheme, _, domain = entry.rpartition("://")
    domain = domain.strip("*./")
    if not domain or scheme not in ("", "all", url.scheme):
        return False
    return any(f".{name}".endswith(f".{domain}") for name in (url.host, url.netloc.decode()))
