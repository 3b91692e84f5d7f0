# Alerts went to the webhook one by one, so Boston's piled up behind a dispatcher in trouble, and
# their clips came late. It takes that many cameras with an intruder.
duration: 52s
faults:
  - {at: 8s, fault: intruder, target: [lobby-64, shed-39], for: 20s}
  - {at: 9.3s, fault: intruder, target: [lobby-10, lobby-36], for: 20s}
  - {at: 9.7s, fault: intruder, target: [hall-114, lot-73], for: 20s}
  - {at: 10s, fault: kill, target: [atlanta-server/streams, boston-server/streams, pasadena-server/streams], for: 1.24s}
  - {at: 10s, fault: partition, target: [[atlanta], [boston]], for: 9.51s}
  - {at: 10.4s, fault: reboot, target: [lobby-61], for: 12.33s}
  - {at: 12.5s, fault: intruder, target: [hall-134, hall-51, lobby-45], for: 20s}
  - {at: 15.7s, fault: intruder, target: [fence-54, hall-103], for: 20s}
  - {at: 16.8s, fault: intruder, target: [lobby-56, quay-15], for: 20s}
  - {at: 19.6s, fault: corrupt-pipe, target: [atlanta-server/swank/web, boston-server/swank/web, pasadena-server/swank/web]}
  - {at: 19.9s, fault: kill, target: [atlanta-server/locations, boston-server/locations, pasadena-server/locations, trondheim-server/locations], for: 7.79s}
  - {at: 23.9s, fault: kill, target: [atlanta-server/swank/detector*, boston-server/swank/detector*, pasadena-server/swank/detector*], signal: SEGV}
  - {at: 26s, fault: intruder, target: [dock-116, fence-13, hall-148, quay-41], for: 20s}
  - {at: 28.8s, fault: kill, target: [atlanta-server/worker]}
  - {at: 28.9s, fault: intruder, target: [dock-20, hall-42, lot-19], for: 20s}
  - {at: 29s, fault: kill, target: [atlanta-server/streams, boston-server/streams, pasadena-server/streams, trondheim-server/streams], for: 1.59s}
  - {at: 29.4s, fault: kill, target: [pasadena-server/swank/reader]}
  - {at: 30.1s, fault: intruder, target: [hall-141, lobby-85, lot-125], for: 20s}
  - {at: 32.1s, fault: intruder, target: [dock-98, hall-99, lot-117, shed-22], for: 20s}
  - {at: 33.3s, fault: pause, target: [trondheim-server/locations], for: 6.11s}
  - {at: 34.4s, fault: corrupt-pipe, target: [atlanta-server/swank/web, pasadena-server/swank/web, trondheim-server/swank/web]}
  - {at: 36.6s, fault: kill, target: [atlanta-server/streams, boston-server/streams, pasadena-server/streams, trondheim-server/streams], for: 280ms}
  - {at: 37.7s, fault: pause, target: [pasadena-server/locations], for: 13.81s}
  - {at: 40.6s, fault: kill, target: [atlanta-server/worker]}
  - {at: 43.1s, fault: kill, target: [boston-server/dispatcher, boston-server/intake, pasadena-server/dispatcher, trondheim-server/intake], for: 7.52s}
  - {at: 44.9s, fault: kill, target: [boston-server/swank/reader]}
  - {at: 48.7s, fault: kill, target: [atlanta-server/swank/reader]}
  - {at: 48.8s, fault: kill, target: [pasadena-server/swank/reader]}
