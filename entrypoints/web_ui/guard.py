"""Protects the robot against cross-site requests from the user's browser."""

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

HOST = "127.0.0.1"

# Forbids external resources and framing (clickjacking). Vue requires 'unsafe-eval'.
_CONTENT_SECURITY_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: ws://{host}; frame-ancestors 'none'"


class OriginGuard:
    """ASGI middleware that rejects a foreign Host (DNS rebinding) or Origin (cross-site request) with status 403."""

    def __init__(self, app: ASGIApp, port: int) -> None:
        self._app, self._hosts = app, {f"{name}:{port}".removesuffix(":80") for name in (HOST, "localhost")}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        headers = Headers(scope=scope)
        host = headers.get("host")
        if host not in self._hosts or headers.get("origin") not in (None, f"http://{host}"):
            return await PlainTextResponse("naocup answers only its own page.", 403)(scope, receive, send)

        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).append(
                    "Content-Security-Policy", _CONTENT_SECURITY_POLICY.format(host=host)
                )
            await send(message)

        return await self._app(scope, receive, send_with_policy)
