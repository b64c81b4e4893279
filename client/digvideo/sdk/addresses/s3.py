"""An s3:// address becomes a presigned one, and is then fetched as any other is."""

import os
import re
from datetime import timedelta

lazy import obstore

from digvideo.sdk.addresses.spelling import shown
from digvideo.wire.errors import InvalidRequest, VideoNotFound

_VALID_FOR = timedelta(minutes=15)  # for the request to start, with room for a clock that is off


def s3_parts(address: str) -> list[str]:
    """The bucket, and then each part of the key."""
    parts = address.removeprefix("s3://").split("/")
    # A server on the way may resolve "..", which would lead out of a prefix that is allowed.
    if not re.fullmatch(r"\w[\w.-]*", parts[0], re.ASCII) or {"", ".", ".."} & {*parts}:
        raise InvalidRequest(f"{shown(address)} must be s3://BUCKET/KEY, with no password, //, /./ or /../")
    return parts


async def presigned(address: str) -> str:
    """By the endpoint, region and credentials of the AWS_ variables, or else the machine's role."""
    bucket, *key = s3_parts(address)
    if not key:
        raise InvalidRequest(f"video: {shown(address)} names a bucket, and no video in it")
    try:
        config: obstore.store.S3Config = {}
        if anonymous := os.environ.get("AWS_SKIP_SIGNATURE", "").lower() in ("1", "true"):
            config = {"access_key_id": "-", "secret_access_key": "-"}  # obstore gives only signed addresses
        store = obstore.store.S3Store(bucket, config=config, retry_config={"max_retries": 1})
    except ImportError:
        raise InvalidRequest('s3:// addresses need the s3 extra: pip install ".[s3]"') from None
    except obstore.exceptions.BaseError as error:
        raise InvalidRequest(f"the AWS_ variables: {str(error).splitlines()[0]}") from None
    try:
        signed = await obstore.sign_async(store, "GET", "/".join(key), _VALID_FOR)
    except obstore.exceptions.BaseError:
        raise VideoNotFound(
            f"found no credentials for {shown(address)}; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
            "or AWS_SKIP_SIGNATURE=true for a public bucket"
        ) from None
    return signed.partition("?")[0] if anonymous else signed
