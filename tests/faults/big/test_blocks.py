"""Blocks whose sizes and offsets pass 2^31 and 2^32."""

ROW = 1 << 17  # elements, which make 1 MiB


def test_every_byte_of_a_block_of_gigabytes(lab, all_planes):
    writer = lab.writer(QueueLimit=1)
    readers = {plane: lab.reader(DataTransport=plane) for plane in ("shm", "sockets", "rdma")}
    for step, rows in enumerate([2560, 4608]):
        writer.start("write", shape=[rows, ROW], in_place=True).result(patience=240)
        for plane, reader in readers.items():
            assert reader.begin_step() == step
            reader.start("check").result(patience=240)
            reader.check(start=[0, ROW - 3], count=[rows, 2])
            reader.check(start=[rows - 1, 5], count=[1, 7])
            reader.end_step()
            assert reader.planes() == [[plane]]
