#!/bin/sh
# start.sh PROGRAM: one of a zone's programs, as `world` and `world-ha` run it. Hosts are named
# ZONE-ROLE. With $HA set, the queue and Locations are kept in the zone's NATS cluster.
set -eu
zone=$(uname -n | cut -d- -f1)
suite=camrig.bench.suites
export CAMRIG_SWANK_SECRET=only-inside-this-rig  # no secret: nothing leaves the rig
locations=$zone-server:7500 spares='' nats=''
if [ "${HA:-}" ]; then
    locations=$locations,$zone-spare:7500
    spares='s/"([a-z]+)-server:7500"/&, "\1-spare:7500"/'
    nats=nats://$zone-server:4222,nats://$zone-spare:4222,nats://$zone-witness:4222
    export CAMRIG_QUEUE="nats://$zone-server:4222,$zone-spare:4222,$zone-witness:4222/evidence"
fi

case $1 in
swank)
    grep -E "^name,|,$zone," "$CAMRIG_CAMERAS" > cameras.csv
    exec camrig system swank serve --cameras cameras.csv --listen 0.0.0.0:80 --data data \
        --interval 5s --detectors 1 --webhook http://127.0.0.1:8091/ \
        --record tcp://127.0.0.1:7400 --record-token-file video/token ;;
streams)
    # So little memory that every clip is read from the disk.
    exec camrig system streams serve --listen 127.0.0.1:7400 --data video --memory 2MB \
        --max-size "$KEEPS" ;;
locations)
    echo rig > secret
    sed -E "$spares" "$CAMRIG_SCENARIO_DIR/zones.toml" > zones.toml
    exec camrig system locations serve --open --listen 0.0.0.0:7500 --zones zones.toml \
        --zone "$(grep ^servers zones.toml | grep -n "$zone" | cut -d: -f1)" \
        --secret secret --data locations ${nats:+--nats "$nats"} ;;
intake)
    exec camrig system queue evidence --streams tcp://127.0.0.1:7400 --out evidence --margin 3s \
        --listen 127.0.0.1:8090 ;;
worker)
    CAMRIG_STREAMS_TOKEN=$(cat video/token) exec camrig system worker --concurrency 3 \
        --handlers "$CAMRIG_SCENARIO_DIR/handlers" ;;
dispatcher)
    exec python3 -m $suite.world.dispatcher 8091 "$locations" http://127.0.0.1:8090/ ;;
janitor)
    # Keeps the newest 100 MB of evidence. A soak has read each clip long before it goes.
    mkdir -p evidence && cd evidence
    while sleep 10; do
        while [ "$(du -s --block-size 1MB . | cut -f1)" -gt 100 ]; do
            rm -r "./$(ls -tr | head -1)"
        done
    done ;;
nats)
    PATH=$PATH:/usr/sbin exec nats-server -js -sd nats -n "$(uname -n)" --cluster_name "$zone" \
        --cluster nats://0.0.0.0:6222 --routes "$(echo "$nats" | sed s/4222/6222/g)" ;;
spotter)
    exec python3 -m $suite.swank.spotter "http://$zone-server" ;;
guards)
    exec python3 -m $suite.world.guards "$locations" ;;
*)
    echo "no program \"$1\" in $0" >&2
    exit 2 ;;
esac
