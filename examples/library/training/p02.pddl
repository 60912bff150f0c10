(define (problem p02) (:domain library)
  (:objects
    room1 room2 room3 - room
    book1 - book)
  (:init
    (robot-in room2) (tray-free) (dark room1) (dark room2)
    (door room1 room3) (door room3 room1) (door room2 room1) (door room1 room2)
    (lying book1 room3))
  (:goal (and
    (shelved book1 room1))))
