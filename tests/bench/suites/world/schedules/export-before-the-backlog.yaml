# When Streams came back, workers exported before Swank had sent the footage that it held.
duration: 26s
faults:
  - {at: 1s, for: 20s, fault: intruder, target: [lobby-1, dock-1, lot-1, quay-1]}
  - {at: 6s, for: 18s, fault: kill, target: "*/streams"}
