import socket

from dlos.app.ports import _listen


def test_the_address_of_all_takes_both_families(lacking):
    if not socket.has_dualstack_ipv6():
        lacking("this machine has no IPv6")
    with _listen("[::]", 0, "--http") as listener:
        for host in ("127.0.0.1", "::1"):
            with socket.create_connection((host, listener.getsockname()[1])), listener.accept()[0] as taken:
                assert taken.getpeername()[0].endswith(host)


def test_without_ipv6_it_takes_ipv4(monkeypatch):
    monkeypatch.setattr(socket, "has_dualstack_ipv6", lambda: False)
    with _listen("[::]", 0, "--http") as listener:
        assert listener.getsockname()[0] == "0.0.0.0"
