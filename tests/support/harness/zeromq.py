"""Just enough of libzmq to pose as a peer that has the keys, and then talks nonsense."""

import base64
import ctypes

from harness.waiting import PATIENCE

DEALER, ROUTER = 5, 6
LINGER, RECONNECT_IVL, RCVTIMEO, LAST_ENDPOINT = 17, 18, 27, 32
CURVE_SERVER, CURVE_PUBLICKEY, CURVE_SECRETKEY, CURVE_SERVERKEY = 47, 48, 49, 50
SNDMORE = 2

zmq = ctypes.CDLL("libzmq.so.5")
zmq.zmq_ctx_new.restype = zmq.zmq_socket.restype = ctypes.c_size_t


def checked(result):
    assert result >= 0, f"libzmq's error {zmq.zmq_errno()}"
    return result


def decode_key(text):
    return base64.urlsafe_b64decode(text + "=")


def encode_key(key):
    return base64.urlsafe_b64encode(key).decode().rstrip("=")


def public_key(secret):
    public = ctypes.create_string_buffer(32)
    checked(zmq.crypto_scalarmult_base(public, secret))  # libzmq's own libsodium
    return public.raw


class Socket:
    def __init__(self, lab, kind, options):
        context = ctypes.c_void_p(zmq.zmq_ctx_new())
        lab.cleanup.callback(zmq.zmq_ctx_term, context)
        self.handle = ctypes.c_void_p(zmq.zmq_socket(context, kind))
        lab.cleanup.callback(zmq.zmq_close, self.handle)
        for option, value in ({LINGER: 0, RCVTIMEO: 1000 * PATIENCE} | options).items():
            data = bytes(ctypes.c_int(value)) if isinstance(value, int) else value
            checked(zmq.zmq_setsockopt(self.handle, option, data, ctypes.c_size_t(len(data))))

    def send(self, *parts):
        for left, part in zip(reversed(range(len(parts))), parts, strict=True):
            size = ctypes.c_size_t(len(part))
            checked(zmq.zmq_send(self.handle, part, size, SNDMORE if left else 0))

    def receive(self):
        room = ctypes.create_string_buffer(4096)
        size = checked(zmq.zmq_recv(self.handle, room, ctypes.c_size_t(len(room)), 0))
        return room.raw[:size]


def client(lab):
    """Connects to the lab's writer, once."""
    contact = lab.contact()
    secret = decode_key(contact["secret"])
    options = {
        CURVE_SERVERKEY: decode_key(contact["server_key"]),
        CURVE_SECRETKEY: secret,
        CURVE_PUBLICKEY: public_key(secret),
        RECONNECT_IVL: -1,
    }
    socket = Socket(lab, DEALER, options)
    checked(zmq.zmq_connect(socket.handle, contact["endpoints"][0].encode()))
    return socket


def server(lab):
    """Returns the socket, and the fields of a contact file that lead to it."""
    secret = bytes(range(32))
    socket = Socket(lab, ROUTER, {CURVE_SERVER: 1, CURVE_SECRETKEY: secret})
    checked(zmq.zmq_bind(socket.handle, b"tcp://127.0.0.1:*"))
    url = ctypes.create_string_buffer(64)
    size = ctypes.c_size_t(len(url))
    checked(zmq.zmq_getsockopt(socket.handle, LAST_ENDPOINT, url, ctypes.byref(size)))
    return socket, {"endpoints": [url.value.decode()], "server_key": encode_key(public_key(secret))}
