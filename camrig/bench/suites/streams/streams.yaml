# Swank records into Streams, which is paused, killed and cut off; the exported clips are audited.
name: streams
seed: 1
duration: 40s
stop-timeout: 60s

zones:
  boston:
    cameras:
      gate: {count: 16, video: {bitrate: 320kbit}}
      dock: {count: 4, video: {codec: mjpeg, size: 320x180, fps: 5}}
    hosts:
      store:
        run:
          exporter:
            command: exec python3 -m camrig.bench.suites.streams.exporter data clips
            ready: {log: waiting}
          streams:
            command: camrig system streams serve --listen 0.0.0.0:7400 --data data --max-age 1d
            after: [store/exporter]
            restart: always
            ready: {port: 7400}
      server:
        run:
          swank:
            command: >-
              CAMRIG_STREAMS_TOKEN=$(cat ../store/data/token)
              exec camrig system swank serve --cameras "$CAMRIG_CAMERAS" --listen 0.0.0.0:80
              --data data --record tcp://store:7400
            after: [store/streams]
            ready: {port: 80}

faults:
  - {at: 5s, for: 8s, fault: pause, target: store/streams}
  - {at: 16s, fault: kill, target: store/streams}
  - {at: 20s, for: 3s, fault: reboot, target: gate-1}
  - {at: 24s, for: 5s, fault: partition, target: [server, store]}

checks:
  - {check: recordings, host: store, files: "clips/*.mp4", max-gap: 5s, max-lost: 10s}
  - {check: cameras-watched, by: server, within: 10s}
  - {check: delivered}
  - {check: command, host: store, run: camrig system streams verify --data data}
  - {check: running, target: [server/swank, store/streams]}
