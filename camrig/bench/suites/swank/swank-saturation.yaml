# Swank's NIC carries a third of what its cameras send, for ten seconds.
name: swank-saturation
seed: 1
duration: 24s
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
  - {at: 0s, for: 24s, fault: intruder, target: camera-*, share: 2%}
  - {at: 6s, for: 10s, fault: impair, target: server, rate: 110mbit}

checks:
  - {check: cameras-watched, by: server, within: 5s}
  - {check: service-restored, within: 5s}
  - {check: alerts-kept, host: server}
  - {check: quiet-cameras-unreported}
  - {check: running, target: [server/swank, server/spotter]}
  - {check: log, target: server/swank, lacks: restarting}
