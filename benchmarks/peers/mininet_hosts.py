"""Prints how long Mininet takes to bring up N shaped hosts. Needs Debian's own Python."""

import os
import sys
import time

from mininet.link import TCLink
from mininet.net import Mininet
from mininet.nodelib import LinuxBridge

Mininet.inited = True  # or it would raise the machine's sysctls
began = time.monotonic()
net = Mininet(switch=LinuxBridge, link=TCLink, controller=None)
switches = []
for number in range(int(sys.argv[1])):
    if number % 250 == 0:
        switches.append(net.addSwitch(f"s{len(switches) + 1}"))
        if len(switches) > 1:
            net.addLink(switches[0], switches[-1])
    net.addLink(net.addHost(f"h{number}"), switches[-1], bw=10)
net.start()
print(time.monotonic() - began, flush=True)
os._exit(0)  # its PID namespace takes the hosts with it
