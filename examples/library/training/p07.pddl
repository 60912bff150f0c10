(define (problem p07) (:domain library)
  (:objects
    room1 room2 room3 room4 room5 room6 - room
    book1 book2 book3 - book)
  (:init
    (robot-in room4) (tray-free) (dark room3) (dark room5) (dark room6)
    (door room1 room3) (door room3 room1) (door room2 room3) (door room3 room2)
    (door room4 room2) (door room2 room4) (door room5 room1) (door room1 room5)
    (door room6 room5) (door room5 room6)
    (lying book1 room4) (lying book2 room5) (lying book3 room3))
  (:goal (and
    (shelved book1 room6) (shelved book2 room4) (shelved book3 room3))))
