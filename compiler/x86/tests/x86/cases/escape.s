; AVX-512
   40  push rbx
   41  push rbp
   42  mov rax, rsp
   45  and rsp, 0xffffffffffffffc0
   49  sub rsp, 0x140
   50  mov [rsp+0x100], rax
   58  vmovups zmm0, [rdi]
   5e  vxorps xmm1, xmm0, xmm0
   62  kxnorw k1, k0, k0
   66  vmovups zmm2, zmm0
   6c  nop dword ptr [rax+rax]
   74  nop dword ptr [rax+rax]
   7c  nop dword ptr [rax]
   80  vfmadd132ps zmm2, zmm0, zmm2
   86  vcmpltps k1{k1}, zmm2, dword bcst [0x4]
   91  vpaddd zmm1{k1}, zmm1, dword bcst [0x0]
   9b  kortestw k1, k1
   9f  jae 0xbb
   a1  kortestw k1, k1
   a5  jne 0x80
   a7  vmovups [rdi]{k1}, zmm1
   ad  mov rsp, [rsp+0x100]
   b5  pop rbp
   b6  pop rbx
   b7  vzeroupper
   ba  ret
   bb  mov rbx, rsi
   be  mov rbp, rdi
   c1  kmovw [rsp], k1
   c6  vmovups [rsp+0x40], zmm0
   ce  vmovups [rsp+0x80], zmm1
   d6  vmovups [rsp+0xc0], zmm2
   de  vzeroupper
   e1  call rbx
   e3  vmovups zmm2, [rsp+0xc0]
   eb  vmovups zmm1, [rsp+0x80]
   f3  vmovups zmm0, [rsp+0x40]
   fb  kmovw k1, [rsp]
  100  mov rdi, rbp
  103  mov rsi, rbx
  106  jmp 0xa1

; AVX2
   80  push rbx
   81  push rbp
   82  mov rax, rsp
   85  and rsp, 0xffffffffffffffc0
   89  sub rsp, 0xc0
   90  mov [rsp+0x80], rax
   98  vmovups ymm0, [rdi]
   9c  vxorps xmm1, xmm0, xmm0
   a0  vpbroadcastd ymm2, [0x40]
   a9  vmovups ymm3, ymm0
   ad  nop dword ptr [rax+rax]
   b5  nop dword ptr [rax+rax]
   bd  nop dword ptr [rax]
   c0  vfmadd132ps ymm3, ymm0, ymm3
   c5  vcmpltps ymm4, ymm3, [0x20]
   ce  vpand ymm2, ymm2, ymm4
   d2  vpsubd ymm1, ymm1, ymm2
   d6  vtestps ymm2, [0x0]
   df  jae 0xfb
   e1  vtestps ymm2, ymm2
   e6  jne 0xc0
   e8  vpmaskmovd [rdi], ymm2, ymm1
   ed  mov rsp, [rsp+0x80]
   f5  pop rbp
   f6  pop rbx
   f7  vzeroupper
   fa  ret
   fb  mov rbx, rsi
   fe  mov rbp, rdi
  101  vmovups [rsp], ymm0
  106  vmovups [rsp+0x20], ymm1
  10c  vmovups [rsp+0x40], ymm2
  112  vmovups [rsp+0x60], ymm3
  118  vzeroupper
  11b  call rbx
  11d  vmovups ymm3, [rsp+0x60]
  123  vmovups ymm2, [rsp+0x40]
  129  vmovups ymm1, [rsp+0x20]
  12f  vmovups ymm0, [rsp]
  134  mov rdi, rbp
  137  mov rsi, rbx
  13a  jmp 0xe1
