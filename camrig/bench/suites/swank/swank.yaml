# A thousand cameras in three zones stream to Swank while it is crashed, corrupted and cut off.
name: swank
seed: 1
duration: 80s
plugins: [camrig.bench.suites.swank.checks]

# The bitrates span the paper's 50 kbit/s to 1 Mbit/s, and average its 320 kbit/s.
zones:
  boston:
    at: [42.36, -71.09]
    cameras:
      lobby: {count: 103, video: {bitrate: 1mbit}}
      hall: {count: 250, video: {bitrate: 150kbit}}
    hosts:
      server:
        nic: {rate: 1gbit, buffer: 8MB}
        run:
          swank:
            # Every second key frame: at the default, Swank and the emulator nearly fill two cores.
            command: >-
              camrig system swank serve --cameras "$CAMRIG_CAMERAS" --listen 0.0.0.0:80 --data data
              --interval 5s
            env: &secret {CAMRIG_SWANK_SECRET: only-inside-this-rig}
            ready: {port: 80}
      desk:
        run:
          spotter:
            command: python3 -m camrig.bench.suites.swank.spotter http://server
            env: *secret
            after: [server/swank]
            ready: {log: watching}
  atlanta:
    at: [33.78, -84.40]
    cameras:
      dock: {count: 147, video: {bitrate: 500kbit}}
      fence: {count: 200, video: {bitrate: 50kbit}}
  pasadena:
    at: [34.20, -118.17]
    cameras:
      lot: {count: 300, video: {bitrate: 320kbit}}

faults:
  - {at: 8s, for: 20s, fault: intruder, target: "*", share: 2%}
  - {at: 10s, fault: kill, target: server/swank/detector*, signal: SEGV}
  - {at: 12s, fault: corrupt-pipe, target: server/swank/web}
  - {at: 24s, for: 20s, fault: intruder, target: "*", share: 2%}
  - {at: 25s, fault: kill, target: server/swank/reader}
  - {at: 32s, fault: kill, target: server/swank/detector*, signal: SEGV}
  - {at: 46s, for: 12s, fault: zone-outage, target: pasadena}
  - {at: 48s, for: 20s, fault: intruder, target: [boston, atlanta], share: 2%}
  - {at: 52s, fault: corrupt-pipe, target: server/swank/web}
  - {at: 59s, for: 20s, fault: intruder, target: pasadena, share: 2%}

# For `camrig soak swank`.
chaos:
  storm: 45s
  overlap: 5
  faults:
    - {fault: intruder, target: "*", pick: [1, 10], for: 20s, weight: 3}
    - {fault: kill, target: server/swank/detector*, signal: SEGV}
    - {fault: kill, target: server/swank/reader}
    - {fault: corrupt-pipe, target: server/swank/web, weight: 3}
    - {fault: reboot, target: "*", pick: [1, 50]}
    - {fault: stall, target: "*", pick: [1, 50]}
    - {fault: zone-outage, target: [atlanta, pasadena], pick: 1}

checks:
  - {check: cameras-watched, by: server, within: 15s}
  - {check: intruders-served, by: server, within: 30s}
  - {check: quiet-cameras-unreported}
  - {check: alerts-kept, host: server}
  - {check: running, target: [server/swank, desk/spotter]}
  - {check: log, target: server/swank, has: resynchronised the result pipe, lacks: restarting web}
