# The video that Swank's reader held for Streams died with it, and an alert had no footage at all.
duration: 24s
faults:
  - {at: 1s, for: 20s, fault: intruder, target: [lobby-1, dock-1, lot-1, quay-1]}
  - {at: 2s, for: 20s, fault: kill, target: "*/streams"}
  - {at: 19s, fault: kill, target: "*/swank/reader"}
