(define (problem p04) (:domain library)
  (:objects
    room1 room2 room3 room4 - room
    book1 book2 - book)
  (:init
    (robot-in room1) (tray-free)
    (door room1 room2) (door room2 room1) (door room3 room2) (door room2 room3)
    (door room4 room3) (door room3 room4)
    (lying book1 room4) (lying book2 room4))
  (:goal (and
    (shelved book1 room3) (shelved book2 room3))))
