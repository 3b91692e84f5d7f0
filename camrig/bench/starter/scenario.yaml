# Ten cameras, a recorder across a WAN link, and three faults. Try: camrig run scenario.yaml
name: depot
duration: 20s

zones:
  yard:
    cameras:
      gate:                            # gate-1 ... gate-10
        count: 10
        video: {codec: h264, size: 640x360, fps: 15, bitrate: 900kbit}
  office:
    hosts:
      nvr:
        nic: {rate: 1gbit, buffer: 8MB}
        run:
          recorder:                    # put your own software here
            each: gate-*               # one process a camera
            command: python3 "$CAMRIG_SCENARIO_DIR/recorder.py" $CAMRIG_HTTP_URL $CAMRIG_CAMERA.ts
            restart: always

links:
  - {between: [yard, office], delay: 20ms, rate: 100mbit}

faults:
  - {at: 3s, for: 4s, fault: partition, target: [yard, office]}
  - {at: 10s, fault: kill, target: nvr/recorder-gate-3}
  - {at: 12s, for: 4s, fault: reboot, target: gate-1}

checks:
  - {check: cameras-watched, target: gate-*, within: 10s}
  - {check: running, target: nvr/recorder}
