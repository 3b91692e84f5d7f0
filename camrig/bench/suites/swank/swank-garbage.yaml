# Garbage of many lengths lands in Swank's result pipe, so that records start at any offset.
name: swank-garbage
seed: 1
duration: 20s
plugins: [camrig.bench.suites.swank.checks]

zones:
  site:
    cameras:
      camera: {count: 1000, video: {bitrate: 320kbit}}
    hosts:
      server:
        nic: {rate: 1gbit, buffer: 8MB}
        run:
          swank:
            command: >-
              camrig system swank serve --cameras "$CAMRIG_CAMERAS" --listen 0.0.0.0:80 --data data
            env: &secret {CAMRIG_SWANK_SECRET: only-inside-this-rig}
            ready: {port: 80}
          spotter:
            command: python3 -m camrig.bench.suites.swank.spotter http://127.0.0.1
            env: *secret
            after: [server/swank]
            ready: {log: watching}

faults:
  - {at: 0s, for: 20s, fault: intruder, target: camera-*, share: 2%}
  - {at: 4s, fault: corrupt-pipe, target: server/swank/web, size: 1B}
  - {at: 5s, fault: corrupt-pipe, target: server/swank/web, size: 7B}
  - {at: 6s, fault: corrupt-pipe, target: server/swank/web, size: 100B}
  - {at: 7s, fault: corrupt-pipe, target: server/swank/web, size: 4095B}
  - {at: 8s, fault: corrupt-pipe, target: server/swank/web, size: 4096B}
  - {at: 9s, fault: corrupt-pipe, target: server/swank/web, size: 4097B}
  - {at: 10s, fault: corrupt-pipe, target: server/swank/web, size: 10000B}
  - {at: 11s, fault: corrupt-pipe, target: server/swank/web, size: 65537B}
  - {at: 12s, fault: corrupt-pipe, target: server/swank/web, size: 300000B}

checks:
  - {check: cameras-watched, by: server, within: 5s}
  - {check: service-restored, within: 5s}
  - {check: alerts-kept, host: server}
  - {check: quiet-cameras-unreported}
  - {check: running, target: [server/swank, server/spotter]}
  - {check: log, target: server/swank, has: resynchronised the result pipe, lacks: restarting}
