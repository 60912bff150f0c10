(define (problem p08) (:domain library)
  (:objects
    room1 room2 room3 room4 room5 room6 room7 - room
    book1 book2 book3 book4 - book)
  (:init
    (robot-in room3) (tray-free) (dark room1) (dark room2) (dark room5) (dark room6)
    (door room1 room2) (door room2 room1) (door room2 room6) (door room6 room2)
    (door room3 room1) (door room1 room3) (door room4 room6) (door room6 room4)
    (door room5 room6) (door room6 room5) (door room7 room5) (door room5 room7)
    (lying book1 room5) (lying book2 room6) (lying book3 room6) (lying book4 room6))
  (:goal (and
    (shelved book1 room1) (shelved book2 room4) (shelved book3 room7) (shelved book4 room7))))
