# ffmpeg as a recorder: one process a camera, with a time-out, restarted whenever it exits.
# Take out `-timeout`, and gate-2 is never recorded again.
duration: 12s

zones:
  yard:
    cameras:
      gate: {count: 3, password: s3cret}
    hosts:
      nvr:
        run:
          recorder:
            each: gate-*
            restart: always
            # $$ gives each life its own files. A transport stream survives a kill; an MP4 does not.
            command: >-
              ffmpeg -nostdin -v warning -rtsp_transport tcp -timeout 2000000
              -i $CAMRIG_RTSP_URL -c copy -f segment -segment_time 60 $CAMRIG_CAMERA-$$-%d.ts

faults:
  - {at: 6s, for: 4s, fault: stall, target: gate-1}
  - {at: 6s, for: 4s, fault: reboot, target: gate-2}

checks:
  - {check: recordings, host: nvr, files: "*.ts", max-gap: 8s}
  - {check: delivered}
