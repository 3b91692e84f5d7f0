# Swank judges with a vendor's routine that segfaults, hangs, leaks and returns nonsense.
name: swank-vendor
seed: 1
duration: 30s
plugins: [camrig.bench.suites.swank.checks]

zones:
  site:
    cameras:
      camera: {count: 50, video: {bitrate: 320kbit}}
    hosts:
      server:
        nic: {rate: 1gbit, buffer: 8MB}
        run:
          swank:
            command: >-
              camrig system swank serve --cameras "$CAMRIG_CAMERAS" --listen 0.0.0.0:80 --data data
              --detector camrig.firmware_stubs.vendor_vision:detect_anomaly
            env: &secret {CAMRIG_SWANK_SECRET: only-inside-this-rig}
            ready: {port: 80}
          spotter:
            command: python3 -m camrig.bench.suites.swank.spotter http://127.0.0.1
            env: *secret
            after: [server/swank]
            ready: {log: watching}

faults:
  - {at: 0s, for: 30s, fault: intruder, target: camera-*, share: 10%}

checks:
  - {check: cameras-watched, by: server, within: 5s}
  - {check: intruders-served, by: server}
  - {check: alerts-kept, host: server}
  - {check: quiet-cameras-unreported}
  - {check: running, target: [server/swank, server/spotter]}
  - {check: log, target: server/swank, has: restarting detector, lacks: "restarting (web|reader)"}
