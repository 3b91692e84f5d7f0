"""How a camera is read, by its URL's scheme."""

from camrig.system.swank import http_source, rtsp_source

READ = {"http": http_source.read, "rtsp": rtsp_source.read}
