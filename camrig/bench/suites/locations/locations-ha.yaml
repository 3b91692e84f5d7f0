# `locations` with a hot spare and three NATS servers in each zone. It needs nats-server.
name: locations-ha
seed: 1
duration: 60s
plugins: [camrig.bench.suites.locations.checks]

# Hosts are named ZONE-ROLE. Spares start last, so that the faults know which is active.
x-nats: &nats
  command: >-
    zone=$(uname -n | cut -d- -f1); PATH="$PATH:/usr/sbin"
    exec nats-server -js -sd nats -n "$(uname -n)" --cluster_name $zone --cluster nats://0.0.0.0:6222
    --routes nats://$zone-db:6222,nats://$zone-spare:6222,nats://$zone-witness:6222
  restart: always
  ready: {port: 4222}
x-server: &server
  command: >-
    zone=$(uname -n | cut -d- -f1); echo rig > secret;
    sed -E 's/"([a-z]+)-db:7400"/&, "\1-spare:7400"/' "$CAMRIG_SCENARIO_DIR/zones.toml" > zones.toml;
    exec camrig system locations serve --zone $ZONE --listen 0.0.0.0:7400 --zones zones.toml
    --secret secret --max-speed 3000000
    --nats nats://$zone-db:4222,nats://$zone-spare:4222,nats://$zone-witness:4222
  restart: always
  after: [nats]
  ready: {log: standing by}
x-spare: &spare
  <<: *server
  after: ["*/guards"]
x-witness: &witness
  run: {nats: *nats}
x-phones: &phones
  run:
    guards:
      command: >-
        zone=$(uname -n | cut -d- -f1);
        exec python3 -m camrig.bench.suites.locations.guards patrol $zone-db:7400,$zone-spare:7400
      after: ["*-db/locations"]
      ready: {log: on duty}

zones:
  boston:
    at: [42.36, -71.09]
    hosts:
      boston-db: {run: {nats: *nats, locations: {<<: *server, env: {ZONE: 1}}}}
      boston-spare: {run: {nats: *nats, locations: {<<: *spare, env: {ZONE: 1}}}}
      boston-witness: *witness
      boston-phones: *phones
  atlanta:
    at: [33.78, -84.40]
    hosts:
      atlanta-db: {run: {nats: *nats, locations: {<<: *server, env: {ZONE: 2}}}}
      atlanta-spare: {run: {nats: *nats, locations: {<<: *spare, env: {ZONE: 2}}}}
      atlanta-witness: *witness
      atlanta-phones: *phones
  pasadena:
    at: [34.20, -118.17]
    hosts:
      pasadena-db: {run: {nats: *nats, locations: {<<: *server, env: {ZONE: 3}}}}
      pasadena-spare: {run: {nats: *nats, locations: {<<: *spare, env: {ZONE: 3}}}}
      pasadena-witness: *witness
      pasadena-phones: *phones
  trondheim:
    at: [63.42, 10.40]
    hosts:
      trondheim-db: {run: {nats: *nats, locations: {<<: *server, env: {ZONE: 4}}}}
      trondheim-spare: {run: {nats: *nats, locations: {<<: *spare, env: {ZONE: 4}}}}
      trondheim-witness: *witness
      trondheim-phones: *phones

faults:
  - {at: 2s, for: 9s, fault: partition, target: [atlanta]}
  - {at: 4s, for: 8s, fault: kill, target: boston-db/locations}
  - {at: 12s, for: 7s, fault: zone-outage, target: pasadena}
  - {at: 14s, for: 24s, fault: power-cut, target: trondheim-db}
  - {at: 20s, for: 8s, fault: pause, target: atlanta-db/locations}
  - {at: 34s, for: 8s, fault: partition, target: [[boston, trondheim], [atlanta, pasadena]]}
  # By now Boston's spare is the active one. Its clients still reach it, and NATS does not.
  - {at: 43s, for: 12s, fault: partition, target: [boston-spare, [boston-db, boston-witness]]}
  - {at: 46s, for: 3s, fault: kill, target: "atlanta-*/nats"}

checks:
  - {check: users-kept, hosts: [boston-phones, atlanta-phones, pasadena-phones, trondheim-phones]}
  - {check: positions-fresh}
  - {check: moves-in-order}
  - {check: zones-keep-serving}
  - {check: spares-take-over}
  - {check: running, within: 10s}
  - {check: log, target: "*/locations", has: standing by, lacks: Traceback}
