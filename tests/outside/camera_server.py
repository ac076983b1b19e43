"""GStreamer's RTSP server and MJPEG muxer on loopback. For Debian's Python. Prints the ports."""

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import Gio, GLib, Gst, GstRtspServer  # noqa: E402

SOURCE = (
    "videotestsrc is-live=true pattern=ball foreground-color=0xffff0000"
    " ! video/x-raw,format=I420,width=320,height=240,framerate=30/1"
)

Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(f"{SOURCE} ! x264enc tune=zerolatency key-int-max=30 ! rtph264pay name=pay0")
permissions, token = GstRtspServer.RTSPPermissions(), GstRtspServer.RTSPToken()
for right in ("access", "construct"):
    permissions.add_permission_for_role("viewer", f"media.factory.{right}", True)
factory.set_permissions(permissions)
token.set_string("media.factory.role", "viewer")
auth = GstRtspServer.RTSPAuth()
auth.add_basic(GstRtspServer.RTSPAuth.make_basic("me", "hunter@2"), token)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service="0")
server.set_auth(auth)
server.get_mount_points().add_factory("/live", factory)
server.attach()

mjpeg = Gst.parse_launch(
    f"{SOURCE} ! jpegenc ! multipartmux boundary=frame ! multisocketsink name=out"
)
mjpeg.set_state(Gst.State.PLAYING)
clients = []


def greet(_service, connection, _source):
    connection.get_input_stream().read_bytes(4096)
    head = b"HTTP/1.0 200 OK\r\nContent-Type: multipart/x-mixed-replace;boundary=frame\r\n\r\n"
    connection.get_output_stream().write_all(head)
    clients.append(connection)
    mjpeg.get_by_name("out").emit("add", connection.get_socket())


service = Gio.SocketService()
loopback = Gio.InetSocketAddress.new_from_string("127.0.0.1", 0)
_, bound = service.add_address(loopback, Gio.SocketType.STREAM, Gio.SocketProtocol.TCP)
service.connect("incoming", greet)
print(server.get_bound_port(), bound.get_port(), flush=True)
GLib.MainLoop().run()
