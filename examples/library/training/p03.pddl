(define (problem p03) (:domain library)
  (:objects
    room1 room2 room3 - room
    book1 book2 - book)
  (:init
    (robot-in room1) (tray-free) (dark room2)
    (door room2 room1) (door room1 room2) (door room3 room1) (door room1 room3)
    (lying book1 room3) (lying book2 room1))
  (:goal (and
    (shelved book1 room3) (shelved book2 room2))))
