# Debian's motion (apt install motion) records two cameras, and one of them reboots.
duration: 15s

zones:
  yard:
    cameras:
      gate: {count: 2, password: s3cret}
    hosts:
      nvr:
        run:
          configure:
            command: camrig cameras --format motion > motion.conf
            ready: {exit: 0}
          motion:
            command: motion -n -c motion.conf
            after: [nvr/configure]

faults:
  - {at: 10s, for: 4s, fault: reboot, target: gate-2}

checks:
  - {check: recordings, host: nvr, files: "*/*.mp4", max-gap: 20s}
  - {check: running, target: nvr/motion}
