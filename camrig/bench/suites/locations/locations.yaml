# Guards roam four zones of the location database through partitions, outages and server kills.
name: locations
seed: 1
duration: 36s
plugins: [camrig.bench.suites.locations.checks]

# The travellers cross a continent in seconds, hence the speed limit. The secret is no secret.
x-server: &server
  command: >-
    echo rig > secret; exec camrig system locations serve --zone $ZONE --listen 0.0.0.0:7400
    --zones "$CAMRIG_SCENARIO_DIR/zones.toml" --secret secret --data data --max-speed 3000000
  restart: always
  ready: {log: serving zone}
x-guards: &guards
  command: python3 -m camrig.bench.suites.locations.guards patrol $SERVER
  after: ["*-db/locations"]
  ready: {log: on duty}

zones:
  boston:
    at: [42.36, -71.09]
    hosts:
      boston-db: {run: {locations: {<<: *server, env: {ZONE: 1}}}}
      boston-phones: {run: {guards: {<<: *guards, env: {SERVER: "boston-db:7400"}}}}
  atlanta:
    at: [33.78, -84.40]
    hosts:
      atlanta-db: {run: {locations: {<<: *server, env: {ZONE: 2}}}}
      atlanta-phones: {run: {guards: {<<: *guards, env: {SERVER: "atlanta-db:7400"}}}}
  pasadena:
    at: [34.20, -118.17]
    hosts:
      pasadena-db: {run: {locations: {<<: *server, env: {ZONE: 3}}}}
      pasadena-phones: {run: {guards: {<<: *guards, env: {SERVER: "pasadena-db:7400"}}}}
  trondheim:
    at: [63.42, 10.40]
    hosts:
      trondheim-db: {run: {locations: {<<: *server, env: {ZONE: 4}}}}
      trondheim-phones: {run: {guards: {<<: *guards, env: {SERVER: "trondheim-db:7400"}}}}

faults:
  - {at: 2s, for: 9s, fault: partition, target: [atlanta]}
  - {at: 7s, for: 1s, fault: kill, target: boston-db/locations}
  - {at: 13s, for: 7s, fault: zone-outage, target: pasadena}
  - {at: 16s, fault: kill, target: trondheim-db/locations}
  - {at: 21s, for: 8s, fault: partition, target: [[boston, trondheim], [atlanta, pasadena]]}
  - {at: 30s, for: 4s, fault: kill, target: atlanta-db/locations}
  - {at: 31s, for: 4s, fault: pause, target: boston-db/locations}

checks:
  - {check: users-kept, hosts: [boston-phones, atlanta-phones, pasadena-phones, trondheim-phones]}
  - {check: positions-fresh}
  - {check: moves-in-order}
  - {check: zones-keep-serving}
  - {check: running, within: 10s}
  - {check: log, target: "*-db/locations", has: serving zone, lacks: Traceback}
