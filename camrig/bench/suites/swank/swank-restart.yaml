# Swank's guardian is killed, which takes the rest with it, and the host starts it again.
name: swank-restart
seed: 1
duration: 22s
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
            restart: always
          spotter:
            command: python3 -m camrig.bench.suites.swank.spotter http://127.0.0.1
            env: *secret
            after: [server/swank]
            ready: {log: watching}

faults:
  - {at: 0s, for: 22s, fault: intruder, target: camera-*, share: 2%}
  - {at: 8s, fault: kill, target: server/swank}

checks:
  - {check: cameras-watched, by: server, within: 5s}
  - {check: service-restored, within: 5s}
  - {check: alerts-kept, host: server}
  - {check: quiet-cameras-unreported}
  - {check: running, target: [server/swank, server/spotter]}
