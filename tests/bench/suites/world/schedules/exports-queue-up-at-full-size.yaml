# Atlanta's worker is paused and killed while its cameras have twelve intruders. With two slots,
# it did not catch up in time.
duration: 53s
faults:
  - {at: 8s, fault: reboot, target: [dock-128, hall-21, shed-42], for: 2.44s}
  - {at: 8.3s, fault: zone-outage, target: [pasadena], for: 2.39s}
  - {at: 11.5s, fault: intruder, target: [dock-49, fence-72, lot-60], for: 20s}
  - {at: 11.7s, fault: intruder, target: [dock-68, fence-56, lobby-8], for: 20s}
  - {at: 14.3s, fault: kill, target: [atlanta-server/swank/reader]}
  - {at: 14.7s, fault: intruder, target: [dock-100, dock-36], for: 20s}
  - {at: 16.1s, fault: kill, target: [boston-server/worker, pasadena-server/worker]}
  - {at: 16.7s, fault: intruder, target: [dock-121, fence-73, fence-75, fence-82], for: 20s}
  - {at: 16.8s, fault: unplug, target: [boston-desk], for: 9.47s}
  - {at: 17.9s, fault: kill, target: [atlanta-server/streams, boston-server/streams, pasadena-server/streams, trondheim-server/streams], for: 2.42s}
  - {at: 18.6s, fault: corrupt-pipe, target: [boston-server/swank/web, pasadena-server/swank/web, trondheim-server/swank/web]}
  - {at: 19.3s, fault: intruder, target: [hall-14, quay-109, shed-11, shed-75], for: 20s}
  - {at: 21s, fault: reboot, target: [quay-11], for: 3.88s}
  - {at: 23.3s, fault: kill, target: [atlanta-server/swank/detector*, boston-server/swank/detector*, pasadena-server/swank/detector*, trondheim-server/swank/detector*], signal: SEGV}
  - {at: 26.1s, fault: intruder, target: [dock-86, hall-25, lot-97, shed-44], for: 20s}
  - {at: 26.5s, fault: kill, target: [trondheim-server/worker]}
  - {at: 28.5s, fault: pause, target: [atlanta-server/worker, boston-server/worker, pasadena-server/worker, trondheim-server/locations], for: 7.17s}
  - {at: 29.3s, fault: intruder, target: [dock-144, fence-90, hall-6, quay-133], for: 20s}
  - {at: 34.8s, fault: kill, target: [boston-server/swank/reader]}
  - {at: 36.9s, fault: kill, target: [atlanta-server/swank/detector*], signal: SEGV}
  - {at: 37.2s, fault: reboot, target: [dock-147, dock-69, pier-67, shed-15], for: 3.67s}
  - {at: 38.1s, fault: kill, target: [atlanta-server/streams, boston-server/streams], for: 1.81s}
  - {at: 42.9s, fault: kill, target: [boston-server/dispatcher, boston-server/intake, pasadena-server/dispatcher, trondheim-server/intake], for: 9.05s}
  - {at: 44.3s, fault: kill, target: [atlanta-server/streams, trondheim-server/streams], for: 470ms}
  - {at: 45.5s, fault: kill, target: [atlanta-server/swank/detector*, boston-server/swank/detector*, pasadena-server/swank/detector*, trondheim-server/swank/detector*], signal: SEGV}
  - {at: 48.5s, fault: kill, target: [atlanta-server/worker]}
  - {at: 50.7s, fault: kill, target: [atlanta-server/streams, boston-server/streams, pasadena-server/streams, trondheim-server/streams], for: 1.46s}
