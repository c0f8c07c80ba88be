"""Where the dashboard listens, and by which names and from which pages it may be reached."""

from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_address

from yarl import URL

from dad.errors import DadError

LOOPBACK_NAMES = {"localhost", "127.0.0.1", "::1"}


@dataclass(frozen=True)
class Address:
    bind: str
    port: int
    tls: bool = False
    url: str = ""  # What other machines type.
    proxies: tuple[IPv4Network | IPv6Network, ...] = ()

    def __post_init__(self) -> None:
        try:
            bind, url = ip_address(self.bind), URL(self.url)
        except ValueError as error:
            raise DadError(f"bad --bind or --url: {error}") from None
        if self.url and (url.scheme != "https" or not url.host or url.path_qs != "/" or url.user):
            raise DadError(f"--url must be https://HOST[:PORT] with no path, not {self.url}")
        if not (bind.is_loopback or self.tls or self.proxies):
            raise DadError(
                f"on {self.bind} the secret would cross the network unencrypted; give --cert and --key, or "
                "--trusted-proxy, or keep to loopback and use an SSH tunnel"
            )
        if not self.url and (bind.is_unspecified or self.proxies):
            raise DadError("give --url, the https address at which browsers will reach the dashboard")

    @property
    def origin(self) -> URL:
        if self.url:
            return URL(self.url).origin()
        return URL.build(scheme="https" if self.tls else "http", host=self.bind, port=self.port)

    def accepts_peer(self, peer: str) -> bool:
        address = ip_address(peer)
        return self.tls or address.is_loopback or any(address in proxy for proxy in self.proxies)

    def origin_for(self, host: str) -> URL | None:
        """The origin of a page with this Host header; None for a name that an attacker's DNS may point here."""
        try:
            if URL.build(scheme=self.origin.scheme, authority=host).host_port_subcomponent == (
                self.origin.host_port_subcomponent
            ):
                return self.origin
            # Any port will do, since a tunnel may use another.
            local = URL.build(scheme="https" if self.tls else "http", authority=host)
            return local if local.host in LOOPBACK_NAMES else None
        except ValueError:
            return None
