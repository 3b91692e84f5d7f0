#!/bin/bash
# Prints how long iproute2 takes to bring up N shaped hosts, batched and on every core.
set -eu
mount -t tmpfs tmpfs /run
last=$(($1 - 1))
began=$EPOCHREALTIME
for n in $(seq 0 $last); do
    bridge=br$((n / 250))
    if ((n % 250 == 0)); then echo "link add $bridge up type bridge"; fi
    echo "netns add h$n"
    echo "link add p$n master $bridge up type veth peer name eth0 netns h$n"
    echo "addr add 10.1.$((n / 250)).$((n % 250 + 2))/16 dev eth0" >/run/h$n
    printf 'link set lo up\nlink set eth0 up\nroute add default via 10.1.0.1\n' >>/run/h$n
done | ip -batch -
bucket="root tbf rate 100mbit burst 50k limit 600k"
for n in $(seq 0 $last); do echo "qdisc add dev p$n $bucket"; done | tc -batch -
seq 0 $last | xargs -P"$(nproc)" -I{} nsenter --net=/run/netns/h{} \
    sh -c "ip -batch /run/h{} && exec tc qdisc add dev eth0 $bucket"
awk "BEGIN { print $EPOCHREALTIME - $began }"
