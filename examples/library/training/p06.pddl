(define (problem p06) (:domain library)
  (:objects
    room1 room2 room3 room4 room5 - room
    book1 book2 book3 - book)
  (:init
    (robot-in room4) (tray-free) (dark room2) (dark room4)
    (door room2 room1) (door room1 room2) (door room3 room1) (door room1 room3)
    (door room4 room1) (door room1 room4) (door room5 room2) (door room2 room5)
    (lying book1 room4) (lying book2 room3) (lying book3 room4))
  (:goal (and
    (shelved book1 room3) (shelved book2 room1) (shelved book3 room4))))
