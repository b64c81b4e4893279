"""How addresses are judged and shown. Nothing here opens a connection."""

from ipaddress import ip_address

import pytest

from digvideo import Client, InvalidRequest
from digvideo.sdk.addresses.reach import Reach, is_public
from digvideo.sdk.addresses.spelling import checked_address, fingerprint, is_address, name_of, shown

NOT_PUBLIC = """
    0.0.0.0 0.1.2.3 10.1.2.3 100.64.0.1 100.100.100.200 127.0.0.1 127.255.0.1 168.63.129.16 169.254.169.254
    172.16.0.1 192.0.0.192 192.168.1.1 198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 fe80::1 fe80::1%eth0 fec0::1 fd00:ec2::254 ff0e::1 2001:db8::1
    ::ffff:127.0.0.1 ::ffff:10.0.0.1 ::127.0.0.1 ::ffff:0:10.0.0.1 64:ff9b::169.254.169.254 64:ff9b:1::8.8.8.8
    2002:7f00:1:: 2001:0:4136:e378:8000:63bf:f5ff:fffe
"""


@pytest.mark.parametrize("ip", NOT_PUBLIC.split())
def test_what_is_not_public(ip):
    assert not is_public(ip_address(ip))


@pytest.mark.parametrize(
    "ip", ["8.8.8.8", "172.32.0.1", "2606:4700::1", "::ffff:8.8.8.8", "64:ff9b::8.8.8.8"]
)
def test_what_is_public(ip):
    assert is_public(ip_address(ip))


def test_fetch_from_allows_what_it_lists_and_no_more():
    reach = Reach.checked(True, ["10.0.0.0/8", "127.0.0.1", "s3://ours/talks/", "s3://all"], None, None)
    ips = ["10.9.8.7", "::ffff:10.9.8.7", "127.0.0.1", "8.8.8.8", "127.0.0.2", "::1", "64:ff9b::127.0.0.1"]
    assert [ip for ip in ips if reach.allows(ip_address(ip))] == ips[:4]
    keys = ["ours/talks/a.mp4", "all/a.mp4", "ours/talks-private/a.mp4", "ours/a.mp4", "all-else/a.mp4"]
    assert [key for key in keys if reach.allows_s3(f"s3://{key}")] == keys[:2]
    with pytest.raises(InvalidRequest, match=r"/\.\./"):
        reach.allows_s3("s3://ours/talks/../private/a.mp4")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"fetch_from": ["10.0.0.1/8"]}, "a network such as"),
        ({"fetch_from": ["videos.example"]}, "give an IP address"),
        ({"fetch_from": ["s3://"]}, "s3://BUCKET/KEY"),
        ({"fetch_from": "127.0.0.1"}, "give a list"),
        ({"fetch_from": ["127.0.0.1"], "local_paths": True}, "set it to False"),
        ({"fetch_limit_s": 0}, "must be above 0"),
        ({"local_paths": "/videos"}, "a list of folders"),
    ],
)
def test_a_bad_argument_is_refused_at_once(arguments, message):
    with pytest.raises(InvalidRequest, match=message):
        Client(**{"local_paths": False} | arguments)


@pytest.mark.parametrize(
    ("address", "safe"),
    [
        ("https://me:SECRET@host:8/a/b.mp4?sig=SECRET#SECRET", "https://host:8/a/b.mp4"),
        ("https://me:SEC@RET@[::1]/@channel/b.mp4;jsessionid=SECRET", "https://[::1]/@channel/b.mp4"),
        ("https://host?to=SECRET@elsewhere", "https://host"),
        ("s3://KEY:SEC/RET@bucket/b.mp4", "s3://..."),
    ],
)
def test_an_address_is_shown_without_its_secrets(address, safe):
    assert shown(address) == safe


def test_a_video_is_named_as_its_file():
    assert name_of("https://host/a/caf%C3%A9%20talk.mp4?sig=a/b") == "café talk.mp4"


def test_a_signature_does_not_make_another_address_but_any_other_field_does():
    plain = fingerprint("https://me@host/get?id=1")
    assert plain == fingerprint("https://me:password@host/get?X-Amz-Signature=a&id=1&Expires=2#t=3")
    others = "https://me@host/get?id=2", "https://you@host/get?id=1", "https://me@host:8/get?id=1"
    assert plain not in map(fingerprint, others)


@pytest.mark.parametrize(
    "address",
    [
        "ftp://me:SECRET@host/a",
        "file:///a?SECRET",
        "http://host:65536/?SECRET",
        "http://me:SEC/RET@host",
        "http://host/?SECRET\nb",
    ],
)
def test_what_cannot_be_fetched_is_refused_without_its_secrets(address):
    assert is_address(address)
    with pytest.raises(InvalidRequest) as raised:
        checked_address(address)
    assert "SEC" not in str(raised.value)
