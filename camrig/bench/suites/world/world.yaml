# The whole reference system in four zones: from an intruder to a guard told and evidence exported.
name: world
seed: 1
duration: 80s
plugins: [camrig.bench.suites.swank.checks, camrig.bench.suites.world.checks]

# Every zone runs the same programs; start.sh has their options.
x-service: &service
  restart: always
  env: {KEEPS: &keeps 7MB}  # of each camera's video
x-server: &server
  nic: {rate: 1gbit, buffer: 8MB}
  run:
    streams:
      <<: *service
      command: sh "$CAMRIG_SCENARIO_DIR/start.sh" streams
      ready: {port: 7400}
    locations:
      <<: *service
      command: sh "$CAMRIG_SCENARIO_DIR/start.sh" locations
      ready: {log: serving zone}
    intake:
      <<: *service
      command: sh "$CAMRIG_SCENARIO_DIR/start.sh" intake
      ready: {port: 8090}
    worker:
      <<: *service
      command: sh "$CAMRIG_SCENARIO_DIR/start.sh" worker
      after: [streams, intake]
      ready: {log: waiting for tasks}
    dispatcher:
      <<: *service
      command: sh "$CAMRIG_SCENARIO_DIR/start.sh" dispatcher
      after: [locations, intake]
      ready: {port: 8091}
    swank:
      <<: *service
      command: sh "$CAMRIG_SCENARIO_DIR/start.sh" swank
      after: [streams, dispatcher]
      ready: {port: 80}
    janitor:
      <<: *service
      command: sh "$CAMRIG_SCENARIO_DIR/start.sh" janitor
x-desk: &desk
  run:
    spotter:
      <<: *service
      command: sh "$CAMRIG_SCENARIO_DIR/start.sh" spotter
      after: "*/swank"
      ready: {log: watching}
    guards:
      <<: *service
      command: sh "$CAMRIG_SCENARIO_DIR/start.sh" guards
      after: "*/locations"
      ready: {log: on duty}

# Light streams, so that two cores have room for all four services, and for restarting them.
zones:
  boston:
    at: [42.36, -71.09]
    cameras:
      lobby: {count: 103, video: {bitrate: 250kbit, fps: 5}}
      hall: {count: 150, video: {bitrate: 50kbit, size: 320x180, fps: 5}}
    hosts: {boston-server: *server, boston-desk: *desk}
  atlanta:
    at: [33.78, -84.4]
    cameras:
      dock: {count: 147, video: {bitrate: 100kbit, size: 320x180, fps: 5}}
      fence: {count: 100, video: {bitrate: 50kbit, size: 320x180, fps: 5}}
    hosts: {atlanta-server: *server, atlanta-desk: *desk}
  pasadena:
    at: [34.2, -118.17]
    cameras:
      lot: {count: 150, video: {bitrate: 75kbit, size: 320x180, fps: 5}}
      shed: {count: 100, video: {bitrate: 50kbit, size: 320x180, fps: 5}}
    hosts: {pasadena-server: *server, pasadena-desk: *desk}
  trondheim:
    at: [63.42, 10.4]
    cameras:
      quay: {count: 150, video: {bitrate: 75kbit, size: 320x180, fps: 5}}
      pier: {count: 100, video: {bitrate: 50kbit, size: 320x180, fps: 5}}
    hosts: {trondheim-server: *server, trondheim-desk: *desk}

# The piers never have an intruder, so that there are always quiet cameras to judge.
x-visited: &visited [boston, atlanta, pasadena, quay-*]
faults:
  - {at: 10s, for: 20s, fault: intruder, target: *visited, share: 0.5%}
  - {at: 12s, fault: kill, target: "*/swank/detector*", signal: SEGV}
  - {at: 14s, fault: corrupt-pipe, target: "*/swank/web"}
  - {at: 25s, for: 20s, fault: partition, target: [boston-server, boston-desk]}
  - {at: 28s, for: 20s, fault: intruder, target: lobby-1}
  - {at: 30s, for: 15s, fault: partition, target: [[boston, trondheim], [atlanta, pasadena]]}
  - {at: 32s, for: 12s, fault: zone-outage, target: pasadena}
  - {at: 50s, for: 20s, fault: intruder, target: *visited, share: 0.5%}
  - {at: 54s, fault: kill, target: atlanta-server/locations}
  - {at: 56s, fault: kill, target: trondheim-server/streams}
  - {at: 58s, fault: kill, target: boston-server/worker}

# Zones share little, so a fault that strikes several at once tries several cases at once.
chaos:
  storm: 45s
  every: 1s
  overlap: 8
  faults:
    - {fault: intruder, target: *visited, pick: [2, 4], for: 20s, weight: 8}
    - {fault: kill, target: "*/swank/detector*", pick: [1, 4], signal: SEGV, weight: 2}
    - {fault: kill, target: "*/swank/reader", pick: 1}
    - {fault: corrupt-pipe, target: "*/swank/web", pick: [1, 4]}
    # Video fills Swank's buffer in 25 s in Boston, and 50 s in Trondheim. Then it may drop some.
    - {fault: kill, target: "*/streams", pick: [1, 4], for: [0.1s, 3s], weight: 2}
    - {fault: kill, target: trondheim-server/streams, for: [10s, 13s], weight: 0.5}
    - {fault: pause, target: "*/streams", pick: [1, 4], for: [1s, 4s]}
    - {fault: kill, target: "*/worker", pick: [1, 4], weight: 2}
    - {fault: kill, target: "*/locations", pick: [1, 4], for: [1s, 10s]}
    - {fault: kill, target: ["*/intake", "*/dispatcher"], pick: [1, 4], for: [1s, 10s]}
    - {fault: pause, target: ["*/locations", "*/worker"], pick: [1, 4], for: [2s, 15s]}
    - {fault: reboot, target: "*", pick: [1, 5], for: [2s, 15s]}
    - {fault: unplug, target: "*-desk", pick: 1}
    - {fault: partition, target: "*", pick: [1, 2], weight: 0.5}
    - {fault: zone-outage, target: "*", pick: 1, weight: 0.5}

checks:
  - {check: cameras-watched, within: 15s}
  - check: incidents-handled
    by: "*-server"
    recorder: "*/swank"
    desks: "*-desk"
    keeps: *keeps
    within: 30s
  - {check: quiet-cameras-unreported}
  - {check: video-bounded, under: video, at-most: 7.5GB}
  - {check: video-bounded, under: evidence, at-most: 500MB}
  - {check: running, within: 10s}
  - {check: resources, target: ["*/swank", "*/streams", "*/locations", "*/intake", "*/dispatcher"]}
  # Each of three children loads FFmpeg and libvips, with their threads, during its first export.
  - check: resources
    target: "*/worker"
    base-memory: 440MB
    base-descriptors: 46
    base-threads: 42
