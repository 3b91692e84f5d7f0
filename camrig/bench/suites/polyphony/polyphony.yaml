# Workers in three zones tile images through kills, pauses, partitions and a broker's death.
# It needs nats-server, and moto as its S3: pip install 'moto[s3,server]'.
name: polyphony
seed: 1
duration: 27s
plugins: [camrig.bench.suites.polyphony.checks]

x-env: &env
  CAMRIG_QUEUE: nats://nats-1:4222,nats-2:4222,nats-3:4222/tiles
  AWS_ENDPOINT_URL: http://store:9000
  AWS_ENDPOINT_URL_S3: http://store:9000
  AWS_ACCESS_KEY_ID: rig
  AWS_SECRET_ACCESS_KEY: rig
  AWS_EC2_METADATA_DISABLED: "true"
  no_proxy: "*"
x-nats: &nats
  command: >-
    PATH="$PATH:/usr/sbin" exec nats-server -js -sd data -n $NAME
    --cluster_name rig --cluster nats://0.0.0.0:6222
    --routes nats://nats-1:6222,nats://nats-2:6222,nats://nats-3:6222
  ready: {port: 4222}
x-worker: &worker
  run:
    worker:
      command: >-
        camrig system worker --handlers "$CAMRIG_SCENARIO_DIR/handlers" --concurrency 2 --lease 3s
      env: *env
      restart: always
      after: [office/clerk]
      ready: {log: waiting for tasks, timeout: 120s}

zones:
  boston:
    hosts:
      nats-1: {run: {nats: {<<: *nats, env: {NAME: nats-1}}}}
      worker-1: *worker
  atlanta:
    hosts:
      nats-2: {run: {nats: {<<: *nats, env: {NAME: nats-2}}}}
      worker-2: *worker
  pasadena:
    hosts:
      nats-3: {run: {nats: {<<: *nats, env: {NAME: nats-3}}}}
      worker-3: *worker
  depot:
    hosts:
      store:
        run:
          s3: {command: python3 -m moto.server -H 0.0.0.0 -p 9000, ready: {port: 9000}}
      office:
        run:
          clerk:
            command: python3 -m camrig.bench.suites.polyphony.clerk
            env: *env
            after: [store/s3, "nats-*/nats"]
            ready: {log: queued, timeout: 120s}

# With the storage this far away an image takes two seconds, so faults strike in mid-write.
links:
  - {between: [depot, boston], delay: 15ms}
  - {between: [depot, atlanta], delay: 15ms}
  - {between: [depot, pasadena], delay: 15ms}

faults:
  - {at: 2s, fault: kill, target: worker-1/worker}
  - {at: 3s, for: 6s, fault: pause, target: worker-2/worker}
  - {at: 4s, for: 6s, fault: partition, target: [worker-3]}
  - {at: 11s, fault: kill, target: nats-1/nats}
  - {at: 13s, for: 4s, fault: kill, target: "worker-*/worker"}
  - {at: 21s, fault: kill, target: worker-2/worker}
  - {at: 22s, for: 4s, fault: partition, target: [worker-3, depot]}

checks:
  - {check: tasks-finished, host: office, env: *env, within: 180s}
  - {check: same-as-calm}
  - {check: running, target: "worker-*/worker", within: 10s}
  - {check: log, target: "worker-*/worker", has: waiting for tasks, lacks: Traceback}
