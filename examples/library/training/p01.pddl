(define (problem p01) (:domain library)
  (:objects
    room1 room2 - room
    book1 - book)
  (:init
    (robot-in room1) (tray-free) (dark room1)
    (door room1 room2) (door room2 room1)
    (lying book1 room2))
  (:goal (and
    (shelved book1 room1))))
