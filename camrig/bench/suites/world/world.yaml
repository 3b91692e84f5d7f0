# The whole reference system in four zones: from an intruder to a guard told and evidence exported.
name: world
seed: 1
duration: 80s
plugins: [camrig.bench.suites.swank.checks, camrig.bench.suites.world.checks]

# Every zone runs the same programs. The secrets are no secrets: nothing leaves the rig.
x-env: &env
  CAMRIG_SWANK_SECRET: only-inside-this-rig
x-server: &server
  nic: {rate: 1gbit, buffer: 8MB}
  run:
    streams:  # 1000 channels of 7 MB keep the video under 8 GB
      command: camrig system streams serve --listen 127.0.0.1:7400 --data video --max-size 7MB
      restart: always
      ready: {port: 7400}
    locations:
      command: >-
        echo rig > secret; zones="$CAMRIG_SCENARIO_DIR/zones.toml";
        exec camrig system locations serve --open --listen 0.0.0.0:7500 --zones "$zones"
        --zone "$(grep ^servers "$zones" | grep -n "$(uname -n)" | cut -d: -f1)"
        --secret secret --data locations
      restart: always
      ready: {log: serving zone}
    intake:
      command: >-
        camrig system queue evidence --streams tcp://127.0.0.1:7400 --out evidence --margin 3s
        --listen 127.0.0.1:8090
      restart: always
      ready: {port: 8090}
    worker:
      command: CAMRIG_STREAMS_TOKEN=$(cat video/token) exec camrig system worker
      restart: always
      after: [streams, intake]
    dispatcher:
      command: >-
        exec python3 -m camrig.bench.suites.world.dispatcher 8091 "$(uname -n):7500"
        http://127.0.0.1:8090/
      restart: always
      after: [locations, intake]
      ready: {port: 8091}
    swank:
      command: >-
        grep -E "^name,|,$(uname -n | cut -d- -f1)," "$CAMRIG_CAMERAS" > cameras.csv;
        exec camrig system swank serve --cameras cameras.csv --listen 0.0.0.0:80 --data data
        --interval 5s --detectors 1 --record tcp://127.0.0.1:7400 --record-token-file video/token
        --webhook http://127.0.0.1:8091/
      env: *env
      restart: always
      after: [streams, dispatcher]
      ready: {port: 80}
x-desk: &desk
  run:
    spotter:
      command: exec python3 -m camrig.bench.suites.swank.spotter "http://$(uname -n | cut -d- -f1)-server"
      env: *env
      after: "*/swank"
      ready: {log: watching}
    guards:
      command: exec python3 -m camrig.bench.suites.world.guards "$(uname -n | cut -d- -f1)-server:7500"
      after: "*/locations"
      ready: {log: on duty}

zones:
  boston:
    at: [42.36, -71.09]
    cameras:
      lobby: {count: 103, video: {bitrate: 1mbit}}
      hall: {count: 150, video: {bitrate: 150kbit}}
    hosts: {boston-server: *server, boston-desk: *desk}
  atlanta:
    at: [33.78, -84.4]
    cameras:
      dock: {count: 147, video: {bitrate: 500kbit}}
      fence: {count: 100, video: {bitrate: 50kbit}}
    hosts: {atlanta-server: *server, atlanta-desk: *desk}
  pasadena:
    at: [34.2, -118.17]
    cameras:
      lot: {count: 150, video: {bitrate: 320kbit}}
      shed: {count: 100, video: {bitrate: 150kbit}}
    hosts: {pasadena-server: *server, pasadena-desk: *desk}
  trondheim:
    at: [63.42, 10.4]
    cameras:
      quay: {count: 150, video: {bitrate: 320kbit}}
      pier: {count: 100, video: {bitrate: 50kbit}}
    hosts: {trondheim-server: *server, trondheim-desk: *desk}

faults:
  - {at: 10s, for: 20s, fault: intruder, target: "*", share: 0.5%}
  - {at: 12s, fault: kill, target: "*/swank/detector*", signal: SEGV}
  - {at: 14s, fault: corrupt-pipe, target: "*/swank/web"}
  - {at: 25s, for: 20s, fault: partition, target: [boston-server, boston-desk]}
  - {at: 28s, for: 20s, fault: intruder, target: lobby-1}
  - {at: 30s, for: 15s, fault: partition, target: [[boston, trondheim], [atlanta, pasadena]]}
  - {at: 32s, for: 12s, fault: zone-outage, target: pasadena}
  - {at: 50s, for: 20s, fault: intruder, target: "*", share: 0.5%}
  - {at: 54s, fault: kill, target: atlanta-server/locations}
  - {at: 56s, fault: kill, target: trondheim-server/streams}
  - {at: 58s, fault: kill, target: boston-server/worker}

chaos:
  storm: 45s
  calm: 30s
  overlap: 5
  faults:
    - {fault: intruder, target: "*", pick: [1, 3], for: 20s, weight: 3}
    - {fault: kill, target: "*/swank/detector*", pick: 1, signal: SEGV}
    - {fault: kill, target: ["*/swank/reader", "*/streams", "*/locations", "*/worker"], pick: 1}
    - {fault: kill, target: ["*/intake", "*/dispatcher"], pick: 1}
    - {fault: corrupt-pipe, target: "*/swank/web", pick: 1}
    - {fault: reboot, target: "*", pick: [1, 20]}
    - {fault: unplug, target: "*-desk", pick: 1}
    - {fault: partition, target: "*", pick: [1, 2]}
    - {fault: zone-outage, target: "*", pick: 1}

checks:
  - {check: cameras-watched, within: 15s}
  - {check: incidents-handled, by: "*-server", within: 90s}
  - {check: quiet-cameras-unreported}
  - {check: running, within: 10s}
