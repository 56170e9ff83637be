; AVX-512
   40  push rbx
   41  push rbp
   42  mov rax, rsp
   45  and rsp, 0xffffffffffffffc0
   49  sub rsp, 0x140
   50  mov [rsp+0x100], rax
   58  vmovups zmm0, [rdi]
   5e  kxnorq k1, k0, k0
   63  vxorps xmm3, xmm0, xmm0
   67  vmovups zmm1, zmm0
   6d  vpbroadcastd zmm4, [0x0]
   77  vpbroadcastd zmm2, [0x4]
   81  nop dword ptr [rax+rax]
   89  nop dword ptr [rax+rax]
   91  nop dword ptr [rax+rax]
   99  nop dword ptr [rax]
   a0  vfmadd132ps zmm1, zmm0, zmm1
   a6  vcmpltps k1{k1}, zmm1, zmm2
   ad  vpaddd zmm3{k1}, zmm3, zmm4
   b3  kortestw k1, k1
   b7  jae 0xd3
   b9  kortestw k1, k1
   bd  jne 0xa0
   bf  vmovups [rdi]{k1}, zmm3
   c5  mov rsp, [rsp+0x100]
   cd  pop rbp
   ce  pop rbx
   cf  vzeroupper
   d2  ret
   d3  mov rbx, rsi
   d6  mov rbp, rdi
   d9  kmovq [rsp], k1
   df  vmovups [rsp+0x40], zmm0
   e7  vmovups [rsp+0x80], zmm1
   ef  vmovups [rsp+0xc0], zmm3
   f7  vzeroupper
   fa  call rbx
   fc  vpbroadcastd zmm4, [0x0]
  106  vmovups zmm3, [rsp+0xc0]
  10e  vpbroadcastd zmm2, [0x4]
  118  vmovups zmm1, [rsp+0x80]
  120  vmovups zmm0, [rsp+0x40]
  128  kmovq k1, [rsp]
  12e  mov rdi, rbp
  131  mov rsi, rbx
  134  jmp 0xb9

; AVX2
   40  push rbx
   41  push rbp
   42  mov rax, rsp
   45  and rsp, 0xffffffffffffffc0
   49  sub rsp, 0xc0
   50  mov [rsp+0x80], rax
   58  vmovups ymm0, [rdi]
   5c  vmovups ymm3, [0x0]
   64  vxorps xmm4, xmm0, xmm0
   68  vmovups ymm1, ymm0
   6c  vmovups ymm5, [0x0]
   74  vmovups ymm2, [0x20]
   7c  nop dword ptr [rax]
   80  vfmadd132ps ymm1, ymm0, ymm1
   85  vcmpltps ymm6, ymm1, ymm2
   8a  vpand ymm3, ymm3, ymm6
   8e  vpsubd ymm4, ymm4, ymm3
   92  vtestps ymm3, ymm5
   97  jae 0xb3
   99  vtestps ymm3, ymm3
   9e  jne 0x80
   a0  vpmaskmovd [rdi], ymm3, ymm4
   a5  mov rsp, [rsp+0x80]
   ad  pop rbp
   ae  pop rbx
   af  vzeroupper
   b2  ret
   b3  mov rbx, rsi
   b6  mov rbp, rdi
   b9  vmovups [rsp], ymm0
   be  vmovups [rsp+0x20], ymm1
   c4  vmovups [rsp+0x40], ymm3
   ca  vmovups [rsp+0x60], ymm4
   d0  vzeroupper
   d3  call rbx
   d5  vmovups ymm5, [0x0]
   dd  vmovups ymm4, [rsp+0x60]
   e3  vmovups ymm3, [rsp+0x40]
   e9  vmovups ymm2, [0x20]
   f1  vmovups ymm1, [rsp+0x20]
   f7  vmovups ymm0, [rsp]
   fc  mov rdi, rbp
   ff  mov rsi, rbx
  102  jmp 0x99
