# One of Swank's detectors segfaults every second.
name: swank-crashes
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
  - {at: 4s, fault: kill, target: server/swank/detector-1, signal: SEGV}
  - {at: 5s, fault: kill, target: server/swank/detector-2, signal: SEGV}
  - {at: 6s, fault: kill, target: server/swank/detector-1, signal: SEGV}
  - {at: 7s, fault: kill, target: server/swank/detector-2, signal: SEGV}
  - {at: 8s, fault: kill, target: server/swank/detector-1, signal: SEGV}
  - {at: 9s, fault: kill, target: server/swank/detector-2, signal: SEGV}
  - {at: 10s, fault: kill, target: server/swank/detector-1, signal: SEGV}
  - {at: 11s, fault: kill, target: server/swank/detector-2, signal: SEGV}
  - {at: 12s, fault: kill, target: server/swank/detector-1, signal: SEGV}
  - {at: 13s, fault: kill, target: server/swank/detector-2, signal: SEGV}

checks:
  - {check: cameras-watched, by: server, within: 5s}
  - {check: service-restored, within: 5s}
  - {check: alerts-kept, host: server}
  - {check: quiet-cameras-unreported}
  - {check: running, target: [server/swank, server/spotter]}
  - {check: log, target: server/swank, has: restarting detector, lacks: set aside}
