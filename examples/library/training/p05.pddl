(define (problem p05) (:domain library)
  (:objects
    room1 room2 room3 room4 room5 - room
    book1 book2 - book)
  (:init
    (robot-in room4) (tray-free) (dark room1) (dark room3)
    (door room1 room5) (door room5 room1) (door room3 room5) (door room5 room3)
    (door room4 room1) (door room1 room4) (door room5 room2) (door room2 room5)
    (lying book1 room2) (lying book2 room4))
  (:goal (and
    (shelved book1 room4) (shelved book2 room1))))
