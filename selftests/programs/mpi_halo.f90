! SPDX-License-Identifier: GPL-2.0
! mpi_halo [stop]: every rank receives before it sends, or rank 1 ends the job with "error stop".
! Each rank makes a file "ready.RANK".
program halo
  use mpi_f08
  implicit none
  intrinsic :: getpid
  integer :: rank, cell, unit
  character(len=16) :: name

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Barrier(MPI_COMM_WORLD)
  write (name, '(a,i0)') 'ready.', rank
  open (newunit=unit, file=name)
  write (unit, '(i0)') getpid()
  close (unit)
  if (rank == 1 .and. command_argument_count() > 0) error stop 4
  call MPI_Recv(cell, 1, MPI_INTEGER, ieor(rank, 1), 5, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  call MPI_Finalize()
end program halo
